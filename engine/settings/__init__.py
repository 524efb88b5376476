"""The settings of an audit."""
