from benchmarks.harness import CHROMIUM, SERVE, chromium, free_port, running, serving, settle

__all__ = ["CHROMIUM", "SERVE", "chromium", "free_port", "running", "serving", "settle"]
