/// How well code for `arch` suits `gpu`. Higher is better, and `None` does not run.
fn rank(arch: &str, gpu: &str, tegra: &[u32], generic: &[(&str, &str)]) -> Option<(u32, u32)> {
    if arch.starts_with("gfx") {
        let (built, own) = (arch.split(':').next()?, gpu.split(':').next()?);
        let covers = generic.iter().any(|(name, members)| *name == built && members.split(' ').any(|each| each == own));
        let has_features = arch.split(':').skip(1).all(|wanted| gpu.split(':').any(|set| set == wanted));
        let runs = (built == own || covers) && has_features;
        return if runs { Some((u32::from(built == own), arch.split(':').count() as u32)) } else { None };
    }
    if gpu.starts_with("gfx") {
        return None;
    }
    let number = |name: &str| name.matches(char::is_numeric).collect::<String>().parse::<u32>().ok();
    let (built, own) = (number(arch)?, number(gpu)?);
    let is_tegra = tegra.contains(&built) || tegra.contains(&own);
    let is_in_family = built == own || built < own && built / 10 == own / 10 && !is_tegra;
    let (runs, closeness) = match arch.chars().last()? {
        'a' => (built == own, 2),
        'f' => (is_in_family, 1),
        _ => (is_in_family || built < own && arch.starts_with("compute"), 0),
    };
    if runs { Some((built, closeness)) } else { None }
}
