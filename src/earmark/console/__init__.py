"""The web console: server-rendered pages over the public client."""
