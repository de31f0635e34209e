"""The HTTP API and the editor that runs in a browser."""
