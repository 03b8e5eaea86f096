"""Where answers run: jobs, the sandbox, papermill and the workers."""
