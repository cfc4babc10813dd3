/* Marks the safety rules whose removal the simulation must notice. */
#ifndef BERTH_BASE_RULE_H
#define BERTH_BASE_RULE_H

/* RULE() compiles to just its expression. tests/sim/rules.py finds a rule by its NAME, replaces the
 * expression with a constant in a copy of the file, and requires that the simulation then finds a
 * violation. */
#define RULE(name, ...) (__VA_ARGS__)

#endif
