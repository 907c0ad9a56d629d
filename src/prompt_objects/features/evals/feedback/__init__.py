"""Feedback: a person says that an answer was right, or gives the right one, and it is a case."""
