"""What a user is working on, and its link."""
