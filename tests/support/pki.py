"""Certificates with the quirks that trustme cannot give them."""

import ssl
import subprocess
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from itertools import count

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

SMALL_GROUP = "dh_1024_160"
# Some builds of OpenSSL leave it out.
HAS_DHE = any(each["kea"] == "kx-dhe" for each in ssl.create_default_context().get_ciphers())
_FILES = count()


class Certificate:
    """A server's if it has a host, and else an authority's. Like most home-made ones, it has none
    of the extensions that strict verification asks for."""

    def __init__(
        self, name, issuer=None, host=None, issuer_at=None, rsa_bits=None, days=30, age=30
    ):
        self.key = (
            rsa.generate_private_key(65537, rsa_bits)
            if rsa_bits
            else ec.generate_private_key(ec.SECP256R1())
        )
        self.name = x509.Name.from_rfc4514_string(f"CN={name}")
        now, issuer = datetime.now(UTC), issuer or self
        draft = x509.CertificateBuilder(
            issuer.name,
            self.name,
            self.key.public_key(),
            x509.random_serial_number(),
            now - timedelta(days=age),
            now + timedelta(days=days),
        ).add_extension(x509.BasicConstraints(not host, None), critical=False)
        if host:
            named = x509.IPAddress(ip_address(host)) if host[0].isdigit() else x509.DNSName(host)
            draft = draft.add_extension(x509.SubjectAlternativeName([named]), critical=False)
        if issuer_at:
            way = x509.AccessDescription(
                x509.AuthorityInformationAccessOID.CA_ISSUERS,
                x509.UniformResourceIdentifier(issuer_at),
            )
            draft = draft.add_extension(x509.AuthorityInformationAccess([way]), critical=False)
        self.signed = draft.sign(issuer.key, hashes.SHA256())
        self.der = self.signed.public_bytes(serialization.Encoding.DER)
        self.pem = self.signed.public_bytes(serialization.Encoding.PEM)

    def key_pem(self, password=None):
        return self.key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.BestAvailableEncryption(password)
            if password
            else serialization.NoEncryption(),
        )

    def save(self, folder, *chain):
        """With its key."""
        path = folder / f"certificate-{next(_FILES)}.pem"
        path.write_bytes(b"".join(each.pem for each in (self, *chain)) + self.key_pem())
        return path

    def server(self, folder, *chain, ciphers=None, group=None, clients_of=None):
        """With ciphers, it speaks TLS 1.2 at most."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        if ciphers:
            context.set_ciphers(f"{ciphers}:@SECLEVEL=0")
            context.maximum_version = ssl.TLSVersion.TLSv1_2
        context.load_cert_chain(self.save(folder, *chain))
        if group:
            make = f"openssl genpkey -genparam -algorithm DH -pkeyopt group:{group} -out dh.pem"
            subprocess.run(make.split(), cwd=folder, check=True)
            context.load_dh_params(folder / "dh.pem")
        if clients_of:
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_verify_locations(cadata=clients_of.der)
        return context
