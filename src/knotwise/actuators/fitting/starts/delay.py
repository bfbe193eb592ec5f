"""Where to look for dead time, since descent only finds the nearest."""

import numpy as np

from ..problem import Problem

MAX_ROWS = 2**18


def likely_latencies(problem: Problem) -> list[int]:
    """Return the latencies, above one row, at which the output's changes follow the command best.

    Against the command's changes, the correlation is near the impulse response. Against the
    command itself, it stands up better to noise.
    """
    command, output = problem.command[:MAX_ROWS], problem.filled[:MAX_ROWS]
    reach = min(problem.longest, len(command)) // 3
    if reach < 3:
        return []
    changes = np.diff(output, prepend=output[0]), np.diff(command, prepend=command[0])
    for change in changes:
        change[problem.edges[problem.edges < len(change)]] = 0.0
    levels = output - output.mean(), command - command.mean()
    size = 1 << (len(command) + reach).bit_length()
    latencies = set()
    for response, cause in (changes, (changes[0], levels[1]), levels):
        spectrum = np.fft.rfft(response, size) * np.fft.rfft(cause, size).conj()
        match = np.abs(np.fft.irfft(spectrum, size)[:reach])
        # A periodic command matches again at every half period, so the first peak is taken.
        peak = int((match >= 0.9 * match.max()).argmax())
        while peak + 1 < reach and match[peak + 1] > match[peak]:
            peak += 1
        onset = peak
        while onset > 0 and match[onset - 1] > 0.5 * match[peak]:
            onset -= 1
        latencies |= {peak, onset}
    if problem.unhurried:
        # A loop that starts with its log shows the dead time only as the output's first wait.
        noise = np.median(np.abs(changes[0]))
        latencies.add(int((np.abs(output[:reach] - output[0]) > 4.0 * noise).argmax()))
    return sorted(latency for latency in latencies if latency > 1)
