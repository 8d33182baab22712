"""The field front end: finding, tuning and describing signals."""
