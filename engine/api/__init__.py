"""The classes that Python users are handed, and how their keywords become settings."""
