"""The web daemon: the console's pages, and the gateways beside them."""
