functions {
  #include made_up.stanfunctions
}
transformed data {
  array[10000] int student = groups(10000, 31, 500, 1);
  array[10000] int question = groups(10000, 57, 50, 1);
  array[10000] int is_right = groups(10000, 101, 2, 0);
}
parameters {
  vector[500] ability;
  real centre;
  real<lower=0> spread;
  vector[50] difficulty;
  real<lower=0> sharpness_spread;
  vector[50] log_sharpness;
}
model {
  vector[50] sharpness = exp(log_sharpness);
  ability ~ std_normal();
  centre ~ cauchy(0, 5);
  spread ~ cauchy(0, 5);
  difficulty ~ normal(centre, spread);
  sharpness_spread ~ cauchy(0, 5);
  log_sharpness ~ normal(0, sharpness_spread);
  is_right ~ bernoulli_logit(sharpness[question] .* (ability[student] - difficulty[question]));
}
