"""The one fold loop, its shortcuts and its dispatch."""
