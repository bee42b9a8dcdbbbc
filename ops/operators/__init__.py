"""What a dialect is made of: parameters, signatures, requests, checks and fixes."""
