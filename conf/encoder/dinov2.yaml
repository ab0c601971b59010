_target_: tubecnn.models.hub.build_hub_encoder
name: facebook/dinov2-small  # any transformers backbone on the hub, or a folder that holds one
top: stage12
skip: stage9
frame_step: 2  # encode every second frame
frozen: true
