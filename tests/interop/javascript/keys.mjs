// Makes a folder of throwaway keys for each algorithm, in the folder that is named.

import { generateKeyPairSync } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { argv } from "node:process";

const kinds = {
  ES256: ["ec", { namedCurve: "P-256" }],
  EdDSA: ["ed25519"],
  RS256: ["rsa", { modulusLength: 2048 }],
};

for (const [alg, kind] of Object.entries(kinds)) {
  const folder = `${argv[2]}/${alg}`;
  const { privateKey, publicKey } = generateKeyPairSync(...kind);
  const stranger = generateKeyPairSync(...kind).publicKey;
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${folder}/private.pem`, privateKey.export({ type: "pkcs8", format: "pem" }));
  for (const [name, key] of Object.entries({ public: publicKey, stranger })) {
    const keys = [{ ...key.export({ format: "jwk" }), kid: "interop", alg }];
    writeFileSync(`${folder}/${name}.pem`, key.export({ type: "spki", format: "pem" }));
    writeFileSync(`${folder}/${name}.jwks`, JSON.stringify({ keys }));
  }
}
