"""What is said of an audit: one page and one card, in the words of each kind of outcome."""
