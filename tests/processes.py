import psutil


def is_running(pid):
    """A zombie has ended: it only waits for a parent, which a container may lack, to collect it."""
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
