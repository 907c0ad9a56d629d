"""What interfaces show, derived from the events and tables."""
