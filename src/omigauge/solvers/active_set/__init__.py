"""The active-set method behind `solvers.path`.

| module       | job                                                                   |
| ------------ | --------------------------------------------------------------------- |
| `task`       | what a solver is given, and what it returns                           |
| `vectors`    | the inner loops                                                       |
| `cholesky`   | a factor that gains and loses columns                                 |
| `newton`     | the active set and its step, given gradients and rows of the Hessian  |
| `gram`       | supplies those from Gram matrices: least squares with few features    |
| `columns`    | supplies those from the columns: any family, any width                |
| `likelihood` | each family's loss and its two derivatives, for `columns`             |
"""
