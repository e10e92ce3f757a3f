//! The JVM: rewrites the classes that it loads, and makes values of what their probes send. The probe's
//! sides are in `recorder/probe/jvm` and `recorder/java`.

mod births;
mod class;
mod effects;
mod hooks;
mod javac;
mod jdk;
mod junit;
mod names;
mod placement;
mod plan;
mod probes;
mod rewrite;
mod source;
mod survey;
pub mod values;
mod variables;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use backstory_store::model::{Problem, SourceFile, Unrecorded};
use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use self::class::ClassFile;
use self::placement::{Place, Placer};
use self::rewrite::{Obstacle, Recording, Rewritten};
use crate::Settings;
use crate::scope::java::{JavaClass, is_tool_loader, location};
use crate::session::answer::{Answer, IN_DEPENDENCY, RECORD_FEWER, REPORT_FAULT, write_limits};
use crate::session::wire::jvm::Topic;
use crate::session::wire::message::{Message, Write};

/// Every class loader leaves the packages below `java` to the boot loader.
const PACKAGE: &str = "java/backstory";
const OLDEST_JDK: u32 = 17;
/// That of Java 27.
const NEWEST_CLASS_VERSION: u16 = 71;

#[derive(Default)]
pub struct Planner {
    placer: Placer,
    /// By the hash of a class file and its source's path, so that JVMs which load the same class share its plan.
    answers: HashMap<u128, Option<Vec<u8>>>,
    /// The classes of dependencies that have been listed.
    passed_over: HashSet<String>,
    /// The hints that have been given.
    told: HashSet<String>,
}

fn text(message: &mut Message<'_>) -> Option<String> {
    Some(String::from_utf8_lossy(message.bytes()?).into_owned())
}

fn message_of(rewritten: &Rewritten, number: Option<u16>) -> Option<Vec<u8>> {
    let mut message = Vec::new();
    message.bytes(rewritten.bytes.as_ref()?);
    message.bytes(&number.map(|number| rewritten.plan.bytes(number)).unwrap_or_default());
    Some(message)
}

impl Planner {
    /// `number`: what a new plan will be known by, if there is room for one.
    pub fn answer(&mut self, question: &[u8], number: Option<u16>, settings: &Settings) -> Option<Answer> {
        let mut message = Message(question);
        let mut answer = Answer::default();
        match Topic::from_code(message.number()? as u8)? {
            Topic::Started => {
                let mut classes: Vec<&str> = hooks::all().map(|hook| hook.class).collect();
                classes.sort_unstable();
                classes.dedup();
                let names = answer.plan.insert(Vec::new());
                names.number(classes.len() as u32);
                classes.into_iter().for_each(|name| names.bytes(name.as_bytes()));
            }
            Topic::Class => {
                // Whatever is wrong with one class, the tests must still run.
                let planning = AssertUnwindSafe(|| self.class(&mut message, number, settings, &mut answer));
                if catch_unwind(planning).is_err() {
                    answer = Answer::default();
                    let detail = "a Java class ran unrecorded, because planning its probes failed".into();
                    self.tell(detail, REPORT_FAULT, &mut answer);
                }
            }
            Topic::Probe => {
                self.probe(Path::new(OsStr::from_bytes(message.bytes()?)), settings, &mut answer)?
            }
            Topic::Failure => {
                let detail =
                    format!("a JVM ran unrecorded, because it did not let the probe {}", text(&mut message)?);
                self.tell(detail, "use a JDK that is based on HotSpot, 17 or later", &mut answer);
            }
        }
        Some(answer)
    }

    /// One example of each kind of problem is enough.
    fn tell(&mut self, detail: String, hint: &str, answer: &mut Answer) {
        answer.problems.extend(self.told.insert(hint.into()).then(|| Problem { detail, hint: hint.into() }));
    }

    fn probe(&mut self, home: &Path, settings: &Settings, answer: &mut Answer) -> Option<()> {
        match javac::classes(home, &crate::session::cache_folder()?) {
            Err(Problem { detail, hint }) => self.tell(detail, &hint, answer),
            Ok(classes) => {
                let mut limits = Vec::new();
                write_limits(&mut limits, settings.values);
                let message = answer.plan.insert(Vec::new());
                message.bytes(&limits);
                message.number(classes.len() as u32);
                for (name, bytes) in classes {
                    message.bytes(format!("{PACKAGE}/{name}").as_bytes());
                    message.bytes(&bytes);
                }
            }
        }
        Some(())
    }

    fn class(
        &mut self,
        message: &mut Message<'_>,
        number: Option<u16>,
        settings: &Settings,
        answer: &mut Answer,
    ) -> Option<()> {
        let (jdk, name, loader, url) = (message.number()?, text(message)?, text(message)?, text(message)?);
        let bytes = message.bytes()?;
        answer.is_loader_foreign = is_tool_loader(&loader.replace('/', "."));
        let pool = class::read_pool(bytes);
        let class = pool.as_ref().and_then(|pool| ClassFile::read(bytes, pool));
        let source_file = class.as_ref().and_then(|class| class.text_of(&class.attributes, "SourceFile"));
        let name = class.as_ref().map_or(&*name, |class| class.name);
        let location = location(&url);
        let place = if loader.is_empty() || answer.is_loader_foreign {
            Place::Foreign
        } else {
            self.placer.place(&JavaClass { name, source_file, location: location.as_deref() }, settings)
        };
        match (place, &class) {
            (Place::Recorded(_), _) if jdk < OLDEST_JDK => {
                let detail = format!("Java {jdk} ran unrecorded, because that release is not supported");
                self.tell(detail, "use JDK 17 or later", answer);
            }
            (_, _) if jdk < OLDEST_JDK => {}
            // An agent has redefined the class from its rewritten form.
            (_, Some(class)) if class.pool.has_text(probes::PROBE) => {}
            (Place::Recorded(_), None) => {
                self.leave_out(vec![(names::class(name), Obstacle::Malformed)], answer)
            }
            (Place::Recorded(file), Some(class)) => self.record(class, bytes, file, number, settings, answer),
            (place, Some(class)) => {
                if let Place::Dependency { package } = place
                    && self.passed_over.insert(name.into())
                {
                    let unrecorded = |name| Unrecorded {
                        name,
                        package: Some(package.clone()),
                        reason: IN_DEPENDENCY.into(),
                    };
                    answer.unrecorded.extend(names::plain_methods(class).map(unrecorded));
                }
                if hooks::all().any(|hook| hook.class == name) {
                    answer.plan = message_of(&rewrite::rewrite(class, None), None);
                }
            }
            (_, None) => {}
        }
        Some(())
    }

    fn record(
        &mut self,
        class: &ClassFile<'_>,
        bytes: &[u8],
        file: SourceFile,
        number: Option<u16>,
        settings: &Settings,
        answer: &mut Answer,
    ) {
        let key = xxh3_128_with_seed(bytes, xxh3_64(file.path.as_bytes()));
        if let Some(known) = self.answers.get(&key) {
            return answer.plan.clone_from(known);
        }
        let all = |obstacle| names::plain_methods(class).map(|name| (name, obstacle)).collect();
        let Some(number) = number else { return self.leave_out(all(Obstacle::TooManyClasses), answer) };
        if class.major > NEWEST_CLASS_VERSION {
            return self.leave_out(all(Obstacle::UnknownVersion), answer);
        }
        let rewritten =
            rewrite::rewrite(class, Some(&Recording { file: &file, number, scope: &settings.scope }));
        let is_recorded = !rewritten.plan.legend.bodies.is_empty();
        answer.plan = message_of(&rewritten, is_recorded.then_some(number));
        self.answers.insert(key, answer.plan.clone());
        if rewritten.lacks_names {
            let detail = format!(
                "classes such as {} do not name their variables, so arguments are numbered and locals are missing",
                names::class(class.name)
            );
            self.tell(
                detail,
                "compile with `javac -g`; in Maven and Gradle, leave `debug` at its default",
                answer,
            );
        }
        self.leave_out(rewritten.left_out, answer);
        let mut legend = rewritten.plan.legend;
        legend.files = vec![file];
        answer.legend = is_recorded.then_some(legend);
    }

    fn leave_out(&mut self, methods: Vec<(String, Obstacle)>, answer: &mut Answer) {
        for (name, obstacle) in methods {
            let hint = match obstacle {
                Obstacle::Excluded => None,
                Obstacle::NoLines => Some("compile with `javac -g`"),
                Obstacle::TooLarge => Some("split the method; what it calls is recorded as it is"),
                Obstacle::TooManyConstants => Some("split the class; what it calls is recorded as it is"),
                Obstacle::Subroutines => Some("compile it for Java 7 or later"),
                Obstacle::UnknownVersion => Some("compile with `--release 25`, or update backstory"),
                Obstacle::Malformed => Some("compile the class again, without an obfuscator"),
                Obstacle::TooManyClasses => Some(RECORD_FEWER),
            };
            if let Some(hint) = hint {
                self.tell(format!("{name} ran unrecorded, because {}", obstacle.reason()), hint, answer);
            }
            answer.unrecorded.push(obstacle.unrecorded(name));
        }
    }
}
