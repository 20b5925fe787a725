"""The MCP server: a front end for live agents, over the same functions as the commands."""
