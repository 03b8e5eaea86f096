"""An nbgrader course: making one, and grading it."""
