"""A student's folder of notebooks: setting it up, keeping its lessons current, its progress, and handing it in."""
