"""From a source to the relation `records`, its roles and its ledger."""
