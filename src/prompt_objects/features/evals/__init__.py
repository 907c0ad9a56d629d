"""Cases: running them, making them from runs, and holding changes to them."""
