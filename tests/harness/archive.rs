//! Zips, to the server and back.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};

use reqwest::multipart::{Form, Part};
use zip::System;
use zip::write::SimpleFileOptions;

use super::{Answer, Client};

/// A name that ends in a slash is a folder.
pub fn zip(entries: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    zip_made_on(System::Unix, entries)
}

pub fn zip_made_on(system: System, entries: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let options = SimpleFileOptions::default().compression_level(Some(1)).system(system);
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        zip.start_file(name.as_ref(), options).unwrap();
        zip.write_all(content.as_ref()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub fn unzip(zip: &[u8]) -> BTreeMap<String, String> {
    let mut zip = zip::ZipArchive::new(Cursor::new(zip)).unwrap();
    let length = zip.len();
    let entry = |index| {
        let file = zip.by_index(index).unwrap();
        (file.name().unwrap().into_owned(), std::io::read_to_string(file).unwrap())
    };
    (0..length).map(entry).collect()
}

impl Client {
    pub async fn upload(&self, line: &str, zip: Vec<u8>) -> Answer {
        let form = Form::new().part("file", Part::bytes(zip).file_name("configs.zip"));
        Answer::to(self.asking(line, &[]).multipart(form)).await
    }

    pub async fn import(&self, query: &str, zip: Vec<u8>) -> Answer {
        self.upload(&format!("POST /v1/cs/configs?import=true&{query}"), zip).await
    }

    pub async fn download(&self, line: &str) -> Vec<u8> {
        let response = self.asking(line, &[]).send().await.unwrap().error_for_status().unwrap();
        let disposition = response.headers()["Content-Disposition"].to_str().unwrap();
        assert_eq!(
            disposition.replace(char::is_numeric, ""),
            "attachment;filename=nacos_config_export_.zip"
        );
        response.bytes().await.unwrap().into()
    }
}
