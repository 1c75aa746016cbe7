//! Writes the metadata crate's tables, and `testdata/metadata/samples`, from Kafka's jars.

use std::fs;
use std::path::Path;
use std::process::Command;

use kafka_proof::{Java, repository, stdout_of};

/// One release of each series before the current one, oldest first.
const OLDER: [&str; 11] = [
    "3.3.2", "3.4.1", "3.5.2", "3.6.2", "3.7.2", "3.8.1", "3.9.1", "4.0.0", "4.1.0", "4.2.0",
    "4.3.0",
];

/// The jars with specifications and their classes, and the releases in which they have them.
const JARS: [(&str, std::ops::Range<&str>); 7] = [
    ("kafka-clients", "3.3".."5"),
    ("kafka-metadata", "3.3".."5"),
    ("kafka-storage", "3.3".."5"),
    ("kafka_2.13", "3.3".."4"),
    ("kafka-group-coordinator", "3.5".."5"),
    ("kafka-share-coordinator", "4.0".."5"),
    ("kafka-transaction-coordinator", "3.9".."5"),
];

fn main() {
    let older = repository().join("target/java/older-releases");
    fetch(&older);
    let java = Java::kafka().with_package("metadata");
    let tables = repository().join("metadata/src/decode/tables");
    stdout_of(java.main("metadata.Tables").arg(older.join("jars")).arg(tables));
    let plain_configs = repository().join("metadata/src/cluster/plain_broker_configs.txt");
    fs::write(plain_configs, stdout_of(&mut java.main("metadata.PlainConfigs")))
        .expect("the repository is writable");
    let samples = repository().join("testdata/metadata/samples");
    fs::create_dir_all(&samples).expect("the repository is writable");
    stdout_of(java.main("metadata.Samples").arg("2").arg(older.join("jars")).arg(samples));
}

/// Copies each release's jars, without what they depend on, to `folder/jars/RELEASE`.
fn fetch(folder: &Path) {
    let mut items = String::new();
    for release in OLDER {
        for (jar, _) in JARS.iter().filter(|(_, releases)| releases.contains(&release)) {
            items += &format!(
                "<artifactItem><groupId>org.apache.kafka</groupId><artifactId>{jar}</artifactId>\
                 <version>{release}</version><outputDirectory>jars/{release}</outputDirectory>\
                 </artifactItem>"
            );
        }
    }
    let pom = format!(
        "<project><modelVersion>4.0.0</modelVersion><groupId>kafka-records</groupId>\
         <artifactId>older-releases</artifactId><version>0</version><build><plugins><plugin>\
         <artifactId>maven-dependency-plugin</artifactId><version>2.8</version><configuration>\
         <artifactItems>{items}</artifactItems></configuration></plugin></plugins></build></project>"
    );
    fs::create_dir_all(folder).expect("the target folder is writable");
    fs::write(folder.join("pom.xml"), pom).expect("the target folder is writable");
    let mut maven = Command::new("mvn");
    stdout_of(maven.args(["--batch-mode", "--quiet", "dependency:copy"]).current_dir(folder));
}
