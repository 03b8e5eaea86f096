"""What an instructor uses: courses, learning platforms, reports and pull requests."""
