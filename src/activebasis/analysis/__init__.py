"""What is done on tables alone: rules, summaries, pairing with labels, review and the audit."""
