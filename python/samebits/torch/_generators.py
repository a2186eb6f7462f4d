"""The state of our random numbers, which lies within PyTorch's generators."""

import ctypes
import threading

import torch

_lock = threading.Lock()


def advance(generator: torch.Generator, draws: int) -> tuple[int, int]:
    """A generator's seed and its count of draws, as int64. The count then grows by `draws`.

    The count is how far the first two words of its Mersenne Twister are past their seeded values.
    So whatever seeds, saves, restores or copies the generator does the same for the count.
    """
    with _lock:
        state = generator.get_state()
        words = (ctypes.c_uint64 * 5).from_address(torch._C.TensorBase.data_ptr(state))
        seed, low = words[0], words[0] & 0xFFFFFFFF
        high = (1812433253 * (low ^ (low >> 30)) + 1) & 0xFFFFFFFF
        now = words[3] | (words[4] << 32)
        if draws:
            words[4], words[3] = divmod((now + draws) % 2**64, 2**32)
            generator.set_state(state)
    return ctypes.c_int64(seed).value, ctypes.c_int64(now - (low | (high << 32))).value
