"""For people who write rules and parsers: runs the tests beside a rule, and checks a parser."""
