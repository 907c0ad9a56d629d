"""A conversation with the objects of one environment, on a terminal or through a pipe."""
