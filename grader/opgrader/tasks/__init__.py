"""The specs of the tasks, a folder for each lesson."""
