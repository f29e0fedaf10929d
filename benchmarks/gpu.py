"""Time the 3D network on a CUDA GPU and on the same machine's cores, beside plain Conv3d layers in skorch."""

import torch
from jobs.whole import best_seconds, ours_cnn, skorch_cnn

N_SCANS = 60

if __name__ == "__main__":
    print(f"{N_SCANS * 46:,} patches; {torch.cuda.get_device_name()}; {torch.get_num_threads()} threads")
    print("| Work | Device | Ours, ms | Plain, ms | Ratio |\n|---|---|--:|--:|--:|")
    for phase in ("training", "transforming"):
        for device in ("cuda", "cpu"):
            ours, plain = (best_seconds(job(phase, N_SCANS, device), budget=2) for job in (ours_cnn, skorch_cnn))
            print(f"| {phase} | {device} | {ours * 1e3:,.0f} | {plain * 1e3:,.0f} | {plain / ours:.1f}× |", flush=True)
