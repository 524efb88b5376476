"""`ll144`: the bias-audit tables of New York City's Local Law 144."""
