"""The active-set method behind `solvers.path`. Each module builds on those above it.

| module       | job                                                                     |
| ------------ | ----------------------------------------------------------------------- |
| `task`       | what a solver is given, and what it returns                             |
| `simd`       | a vector type for Numba                                                 |
| `vectors`    | the inner loops                                                         |
| `cholesky`   | a factor that gains and loses columns                                   |
| `newton`     | the active set and its step, given gradients and columns of the Hessian |
| `gram`       | **the solver for least squares on few features**                        |
| `likelihood` | each family's loss and its two derivatives in eta                       |
| `loss`       | the same in the coefficients, with the agreement between blocks         |
| `panels`     | every feature's gradient, in single precision                           |
| `screen`     | shortlists of features, from those gradients                            |
| `columns`    | **the solver for everything else**                                      |
| `apart`      | cooperating blocks that can be solved one at a time                     |
"""
