_target_: tubecnn.models.sports1m.build_c3d
# A Sports-1M file or address (CC BY-NC), or null for random weights.
weights: https://download.openmmlab.com/mmaction/recognition/c3d/c3d_sports1m_pretrain_20201016-dcc47ddc.pth
width: 1.0
skip: conv2  # none, conv1, conv2, conv3 or conv4
frozen: false
# The file's key layout decides these two, unless they are set.
order: null  # rgb or bgr
mean: null  # three values from 0 to 255, in that order
