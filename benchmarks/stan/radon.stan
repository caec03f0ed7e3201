functions {
  #include made_up.stanfunctions
}
transformed data {
  array[919] int county = groups(919, 31, 85, 1);
  vector[919] storey = floor(2 * scattered(919, 57));
  vector[919] log_radon = 3 * scattered(919, 101);
}
parameters {
  real intercept_mean;
  real<lower=0> intercept_spread;
  vector[85] intercept;
  real slope_mean;
  real<lower=0> slope_spread;
  vector[85] slope;
  real<lower=0> noise;
}
model {
  intercept_mean ~ normal(0, 10);
  intercept_spread ~ std_normal();
  intercept ~ normal(intercept_mean, intercept_spread);
  slope_mean ~ normal(0, 10);
  slope_spread ~ std_normal();
  slope ~ normal(slope_mean, slope_spread);
  noise ~ std_normal();
  log_radon ~ normal(intercept[county] + slope[county] .* storey, noise);
}
