"""Runs the tests beside a rule, and checks a parser, for the people who write them."""
