"""The default method: templates and the network propose, and one head decides."""
