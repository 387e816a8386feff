# Training and prediction. On linux-64, the pins in linux-64/ are used in place of this file.
# For a GPU, change pytorch-cpu to pytorch-gpu and run `make pins`.
channels:
  - conda-forge
dependencies:
  - python =3.14
  - h5py >=3.11
  - llvmlite >=0.46,<0.51
  - numba >=0.64,<0.69
  - numpy >=2.4.5
  - packaging # safetensors imports it, and its conda package does not say so
  - pandas >=2.3.3
  - platformdirs >=4
  - psutil >=5.9.4
  - pyarrow >=16
  - pytorch-cpu >=2.10
  - pytorch_geometric >=2.6
  - safetensors >=0.4
  - scipy >=1.15
  - tqdm >=4.66
