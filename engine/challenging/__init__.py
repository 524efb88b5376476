"""Cross-examines a finding: other columns as controls, and how firm or faint it is."""
