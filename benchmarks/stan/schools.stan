transformed data {
  vector[8] estimates = [28, 8, -3, 7, -1, 1, 18, 12]';
  vector[8] errors = [15, 10, 16, 11, 9, 11, 10, 18]';
}
parameters {
  vector[8] offsets;
  real centre;
  real<lower=0> spread;
}
model {
  offsets ~ std_normal();
  centre ~ normal(0, 5);
  spread ~ cauchy(0, 5);
  estimates ~ normal(centre + spread * offsets, errors);
}
