"""Python imports this at its start, since the job's PYTHONPATH names this folder.

It runs berth_own_code, and then the sitecustomize that it has hidden, if there is one. Any version
of Python must be able to read it.
"""
import os
import sys

if sys.version_info >= (3, 6):
    import berth_own_code
    berth_own_code.redirect()
    berth_own_code.redirect_copies()

sys.path[:] = [each for each in sys.path if os.path.abspath(each) != os.path.dirname(__file__)]
this = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError:
    sys.modules[__name__] = this
