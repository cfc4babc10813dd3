# log_writer.pl LOG SECONDS: appends its input to LOG, and never stops reading that input.
#
# What cannot be written, as on a full disk, is buffered up to 16 MiB and tried again five times a
# second. Once the input has ended, those tries go on for at most SECONDS. While output is buffered
# the process's title is berth-log-held, which makes logs.sh wait for it. This script loads no Perl
# module, since nodes may have none.

my ($ENOENT, $EFBIG) = (2, 27);
my ($path, $tries_left, $buffer, $has_input) = ($ARGV[0], 5 * $ARGV[1], "", 1);
my ($opened, $in_gap);

while ($has_input || length $buffer && $tries_left-- > 0) {
    my $readable = $has_input ? "\1" : "";    # the bit of STDIN

    if (select($readable, undef, undef, length $buffer ? 0.2 : undef) > 0) {
        $has_input = sysread STDIN, my $part, 65536;
        if (length $buffer < 16 << 20) { $buffer .= $part; $in_gap = 0 }
        elsif (!$in_gap++) { $buffer .= "\n[berth: the disk was full; output is missing]\n" }
    }
    $opened ||= open LOG, ">>", $path;
    my $written = $opened && syswrite LOG, $buffer;

    # Waiting does not help if the folder is gone, or the log has reached the limit on a file's
    # size.
    substr($buffer, 0, $written || ($! == $ENOENT || $! == $EFBIG ? length $buffer : 0)) = "";
    $0 = length $buffer ? "berth-log-held" : "berth-log";
}

# NFS may report a failed write only at the close.
exit if !$opened || close LOG;
my $note = "\n[berth: the log could not be written: $!; output may be missing]\n";
open LOG, ">>", $path and syswrite LOG, $note;
