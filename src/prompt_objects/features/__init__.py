"""What is built on the kernel. Each folder stands alone, and imports no other."""
