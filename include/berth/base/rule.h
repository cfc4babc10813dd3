/* Marks the safety rules whose removal the simulation must notice. */
#ifndef BERTH_BASE_RULE_H
#define BERTH_BASE_RULE_H

/* In every program this is just the expression. tests/sim/rules.py finds the mark by its NAME, puts
 * a constant in its place in a copy of the file, and requires the simulation to find a violation.
 */
#define RULE(name, ...) (__VA_ARGS__)

#endif
