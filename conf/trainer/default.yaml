# Arguments of Lightning's Trainer; add others as +trainer.NAME=VALUE.
accelerator: auto
devices: 1  # more train together through DDP; a list such as [0,2] names GPUs
num_nodes: 1
precision: auto  # mixed on a GPU, float32 elsewhere
gradient_clip_val: 10.0
log_every_n_steps: 20
