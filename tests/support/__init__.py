"""What tests share: seeded calls, the real frameworks, recordings and a server."""
