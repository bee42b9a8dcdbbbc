"""What a user is working on, its link and its history."""
