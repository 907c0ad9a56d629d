"""What interfaces call."""
