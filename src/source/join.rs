//! Puts kernels from several compiles of one source into the module that a single compile would give.
//!
//! cicc compiles each kernel by itself, except through what the module shares: functions that are not inlined, and
//! variables. Their order also decides the machine code's addresses. So this refuses wherever the parts leave either open.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::module::{Declaration, Function, Module, is_in_name, names};

/// The variables of `__func__` and `__PRETTY_FUNCTION__`, which are numbered as they are printed.
const UNNAMED: &str = "__unnamed_";
/// The variables of string literals, which are numbered before any kernel is dropped.
const STRING: &str = "$str";
/// How the functions and tables of libdevice begin.
const LIBRARY: &[&str] = &["__internal_", "__cudart_", "__nv_"];

/// Why the source has to be compiled whole.
pub type Refusal = String;

pub const NAMES: &str =
    "its functions use their own names, as `assert` does, and those are numbered through the module";

/// A declaration in a form that is the same in every part.
fn identity(declaration: &Declaration) -> String {
    match declaration.name.starts_with(UNNAMED) && !is_ambiguous(declaration) {
        true => declaration.text.replacen(declaration.name, UNNAMED, 1),
        false => declaration.text.to_owned(),
    }
}

/// Whether it holds a name that several functions may have, each in a variable of its own.
fn is_ambiguous(declaration: &Declaration) -> bool {
    let bytes = declaration.text.rsplit('{').next().unwrap_or_default().split([',', '}']);
    let name = bytes.filter_map(|byte| byte.trim().parse::<u8>().ok().map(char::from));
    let is_bare = |name: String| !name.contains('(') || name.contains("lambda") || name.contains("operator");
    declaration.name.starts_with(UNNAMED) && is_bare(name.collect())
}

/// Whether parts that have these variables between them would tell their order.
pub fn check_names(module: &Module) -> Result<(), Refusal> {
    let names = Vec::from_iter(module.declarations.iter().filter(|each| each.name.starts_with(UNNAMED)));
    if names.len() > 1 || names.into_iter().any(is_ambiguous) { Err(NAMES.to_owned()) } else { Ok(()) }
}

/// Whether a module's kernels can be replaced one by one.
pub fn check(module: &Module) -> Result<(), Refusal> {
    let mut helpers = module.functions.iter().filter(|function| !function.is_kernel);
    if let Some(helper) = helpers.find(|helper| !LIBRARY.iter().any(|start| helper.name.starts_with(start))) {
        return Err(format!("{} is not inlined, so its code depends on all its callers", helper.name));
    }
    if module.kernels().any(|kernel| kernel.text.contains(".callprototype")) {
        return Err(
            "a kernel calls through a pointer, and such calls are numbered through the module".to_owned()
        );
    }
    let mut after_kernels = module.functions.iter().skip_while(|function| function.is_kernel);
    match after_kernels.any(|function| function.is_kernel) {
        true => Err("a library function comes between its kernels".to_owned()),
        false => Ok(()),
    }
}

pub fn has_strings(module: &Module) -> bool {
    module
        .declarations
        .iter()
        .any(|declaration| declaration.name.starts_with(STRING) || declaration.name.starts_with(UNNAMED))
}

/// The shared variables that `kernel` uses, in the module's order.
pub fn shared<'a>(module: &Module<'a>, kernel: &Function) -> Vec<Declaration<'a>> {
    let all = module.declarations.iter().copied().filter(|each| {
        each.is_demoted() || each.text.contains(".shared") && !each.text.starts_with(".extern")
    });
    let found = memchr::memmem::find_iter(kernel.text.as_bytes(), "_Z");
    let used: HashSet<&str> =
        found.filter_map(|at| kernel.text[at..].split(|c| !is_in_name(c)).next()).collect();
    all.filter(|each| used.contains(each.name)).collect()
}

/// Those that are not in its own text. Whether they move into it depends on other kernels.
pub fn foreign_shared<'a>(module: &Module<'a>, kernel: &Function) -> Vec<Declaration<'a>> {
    let mut variables = shared(module, kernel);
    variables.retain(|each| !is_own(each.name, kernel.name));
    variables
}

fn is_own(variable: &str, kernel: &str) -> bool {
    let function = kernel.strip_prefix("_Z").map_or(format!("{}{kernel}", kernel.len()), String::from);
    variable.strip_prefix("_ZZ").is_some_and(|rest| rest.starts_with(&function)) || variable.contains(kernel)
}

/// The declarations that these functions use, in the order of their first use.
fn uses<'a>(functions: &[(&Module<'a>, Function)]) -> Vec<Declaration<'a>> {
    let mut indexes: HashMap<*const Module, HashMap<&str, Declaration>> = HashMap::new();
    let mut used = Vec::new();
    for &(module, function) in functions {
        let index = indexes
            .entry(module)
            .or_insert_with(|| module.declarations.iter().map(|each| (each.name, *each)).collect());
        let mut texts = vec![function.text];
        while let Some(text) = texts.pop() {
            // An initialiser can name another variable.
            for declaration in names(text).into_iter().filter_map(|name| index.remove(name)) {
                used.push(declaration);
                texts.extend(declaration.text.contains("generic(").then_some(declaration.text));
            }
        }
    }
    let mut seen = HashSet::new();
    used.retain(|declaration| seen.insert(identity(declaration)));
    used
}

/// `kernels` are in the order of any of the `parts`, each with the module that it was compiled in. That may be an
/// `earlier` one, of text that differs only for other kernels.
pub fn join<'a>(
    kernels: &[(&Module<'a>, Function<'a>)],
    parts: &[&Module<'a>],
    earlier: Option<&Module<'a>>,
) -> Result<String, Refusal> {
    let modules = Vec::from_iter(earlier.into_iter().chain(parts.iter().copied()));
    modules.iter().try_for_each(|module| check(module))?;
    if parts.iter().any(|part| part.declarations.iter().any(is_ambiguous)) {
        return Err(NAMES.to_owned());
    }
    let mut functions = kernels.to_vec();
    functions.extend(helpers(kernels, &modules, earlier)?);

    // A variable that the host can reach is there whether or not a kernel uses it.
    let of = |part: &&Module| {
        HashSet::<String>::from_iter(part.declarations.iter().filter(|each| !each.is_demoted()).map(identity))
    };
    let mut needed = parts.iter().map(of).reduce(|all, own| &all & &own).unwrap_or_default();
    let used = uses(&functions);
    needed.extend(used.iter().map(identity));
    let mut declarations = merge(&modules, &needed, parts[0])?;
    if let Some(earlier) = earlier {
        // cicc makes a variable at its first use, also in code that it later drops.
        let ordered = |used: &[Declaration]| {
            Vec::from_iter(used.iter().filter(|each| is_made(each) && !each.is_demoted()).map(identity))
        };
        let (now, before) = (
            ordered(&used),
            ordered(&uses(&Vec::from_iter(earlier.functions.iter().map(|each| (earlier, *each))))),
        );
        if now != before && (now.len() > 1 || now.iter().any(|text| text.contains(STRING))) {
            return Err("its kernels use other strings or library tables than before".to_owned());
        }
    }

    let unnamed = declarations.iter().filter(|each| each.name.starts_with(UNNAMED));
    let numbers: HashMap<String, String> =
        unnamed.enumerate().map(|(at, each)| (identity(each), format!("{UNNAMED}{}", at + 1))).collect();
    let texts = Vec::from_iter(
        declarations
            .iter()
            .map(|each| numbers.get(&identity(each)).map(|name| each.text.replacen(each.name, name, 1))),
    );
    declarations
        .iter_mut()
        .zip(&texts)
        .for_each(|(each, text)| each.text = text.as_deref().unwrap_or(each.text));
    let joined = Module {
        declarations,
        functions: functions.iter().map(|(_, function)| *function).collect(),
        ..parts[0].clone()
    };
    let gaps = modules
        .iter()
        .find(|module| module.declarations.is_empty() == joined.declarations.is_empty())
        .map(|module| module.gaps);
    let joined = Module { gaps: gaps.unwrap_or(joined.gaps), ..joined };
    Ok(joined.print(|at| {
        let (module, function) = &functions[at];
        let own = module
            .declarations
            .iter()
            .filter(|each| each.name.starts_with(UNNAMED) && function.text.contains(each.name));
        own.filter_map(|each| Some((each.name, &**numbers.get(&identity(each))?))).collect()
    }))
}

/// Whether it is there only because some code uses it.
fn is_made(declaration: &Declaration) -> bool {
    let starts = [STRING, UNNAMED, "_ZZ", "__const"].into_iter().chain(LIBRARY.iter().copied());
    let is_shared = declaration.text.lines().next().is_some_and(|line| line.contains(".shared "));
    declaration.is_demoted()
        || declaration.is_function()
        || is_shared
        || starts.into_iter().any(|start| declaration.name.starts_with(start))
}

/// The functions of libdevice that `kernels` call. cicc specialises one for its callers, so all parts must agree on it.
fn helpers<'m, 'a>(
    kernels: &[(&'m Module<'a>, Function<'a>)],
    modules: &[&'m Module<'a>],
    earlier: Option<&Module<'a>>,
) -> Result<Vec<(&'m Module<'a>, Function<'a>)>, Refusal> {
    let of = |module: &'m Module<'a>| {
        module
            .functions
            .iter()
            .filter(|function| !function.is_kernel)
            .map(move |function| (module, *function))
    };
    let all = Vec::from_iter(modules.iter().flat_map(|module| of(module)));
    let refusal = |name: &str| Err(format!("{name} depends on all its callers"));
    for (_, helper) in &all {
        if all.iter().any(|(_, other)| other.name == helper.name && !other.is_like(helper)) {
            return refusal(helper.name);
        }
        let Some(earlier) = earlier else { continue };
        let callers: HashSet<&str> = kernels
            .iter()
            .filter(|(_, kernel)| kernel.text.contains(helper.name))
            .map(|(_, kernel)| kernel.name)
            .collect();
        if earlier.kernels().any(|kernel| kernel.text.contains(helper.name) && !callers.contains(kernel.name))
        {
            return refusal(helper.name);
        }
    }
    // Only a module that has them all tells their order.
    let count = all.iter().map(|(_, helper)| helper.name).collect::<HashSet<_>>().len();
    let whole =
        modules.iter().map(|module| Vec::from_iter(of(module))).find(|helpers| helpers.len() == count);
    whole.ok_or_else(|| "the order of its library functions is open".to_owned())
}

/// For each variable that has moved into a kernel, that kernel.
fn owners<'m, 'a: 'm>(modules: impl Iterator<Item = &'m Module<'a>>) -> HashMap<&'a str, &'a str> {
    let with_variables = modules.filter(|module| module.declarations.iter().any(Declaration::is_demoted));
    let of = |kernel: &Function<'a>| {
        let (lines, owner) = (
            kernel.text.split("\t// demoted variable\n").skip(1).filter_map(|rest| rest.lines().next()),
            kernel.name,
        );
        lines.filter_map(|line| names(line).pop()).map(move |name| (name, owner))
    };
    with_variables.flat_map(|module| module.kernels().flat_map(of)).collect()
}

/// The `needed` declarations, in the one order that agrees with every module's.
fn merge<'a>(
    modules: &[&Module<'a>],
    needed: &HashSet<String>,
    first: &Module,
) -> Result<Vec<Declaration<'a>>, Refusal> {
    let lists = Vec::from_iter(modules.iter().map(|module| {
        Vec::from_iter(
            module
                .declarations
                .iter()
                .map(|each| (identity(each), *each))
                .filter(|(text, _)| needed.contains(text)),
        )
    }));
    // How many lists have it behind their next one.
    let mut behind: HashMap<&str, usize> = HashMap::new();
    lists
        .iter()
        .flat_map(|list| list.iter().skip(1))
        .for_each(|(text, _)| *behind.entry(text).or_default() += 1);
    // The first part has a variable for each kernel that has any, be that its own or the one of its guard.
    let owners = owners(modules.iter().copied());
    let mut places_of_kernels = HashMap::new();
    for (at, declaration) in first.declarations.iter().enumerate() {
        let owner = owners.get(declaration.name).filter(|kernel| is_own(declaration.name, kernel));
        places_of_kernels.extend(owner.map(|kernel| (*kernel, at)));
    }
    // The variables of kernels come before all that function bodies make.
    let rank = |declaration: &Declaration<'_>| match declaration.name.strip_prefix(STRING) {
        _ if declaration.is_function() => Some((0, None)),
        _ if declaration.is_demoted() => {
            let owner = owners.get(declaration.name).filter(|kernel| is_own(declaration.name, kernel))?;
            Some((1, Some(*places_of_kernels.get(owner)?)))
        }
        Some(number) => Some((2, Some(number.trim_start_matches('$').parse().unwrap_or(0)))),
        None if declaration.text.starts_with(".extern .shared") => Some((2, None)),
        None => LIBRARY.iter().any(|start| declaration.name.starts_with(start)).then_some((3, None)),
    };
    let is_before = |a, b| match (rank(a), rank(b)) {
        (Some((a, Some(x))), Some((b, Some(y)))) if a == b => x < y,
        (Some((a, _)), Some((b, _))) => a < b,
        (Some((0, _)), None) | (None, Some((3, _))) => true,
        _ => false,
    };
    let (mut places, mut merged, mut names) = (vec![0; lists.len()], Vec::new(), BTreeSet::new());
    loop {
        let heads = Vec::from_iter(lists.iter().zip(&places).filter_map(|(list, &place)| list.get(place)));
        let free = Vec::from_iter(
            heads.iter().copied().filter(|(text, _)| behind.get(&**text).is_none_or(|count| *count == 0)),
        );
        let first = free
            .iter()
            .find(|(text, own)| free.iter().all(|(other, theirs)| other == text || is_before(own, theirs)));
        match first {
            _ if heads.is_empty() => {
                // An earlier module has them in the order that its kernels had then.
                let is_in_order = merged.iter().filter_map(rank).filter(|rank| rank.0 == 1).is_sorted();
                return is_in_order
                    .then_some(merged)
                    .ok_or("kernels with shared memory have moved".to_owned());
            }
            Some((text, declaration))
                if declaration.name.starts_with(UNNAMED) || names.insert(declaration.name) =>
            {
                merged.push(*declaration);
                for (list, place) in lists
                    .iter()
                    .zip(&mut places)
                    .filter(|(list, place)| list.get(**place).is_some_and(|(own, _)| own == text))
                {
                    *place += 1;
                    list.get(*place)
                        .and_then(|(next, _)| behind.get_mut(&**next))
                        .into_iter()
                        .for_each(|count| *count -= 1);
                }
            }
            _ if heads[0].1.name.starts_with(UNNAMED) => return Err(NAMES.to_owned()),
            _ => return Err(format!("the place of its variable {} is open", heads[0].1.name)),
        }
    }
}
